package main

func webSections() []section { return nil }
