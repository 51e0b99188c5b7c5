package main

func foremanSections() []section { return nil }
