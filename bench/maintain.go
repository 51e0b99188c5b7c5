package main

func maintainSections() []section { return nil }
