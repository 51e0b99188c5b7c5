package main

func commandSections() []section { return nil }
