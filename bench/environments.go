package main

func environmentSections() []section { return nil }
