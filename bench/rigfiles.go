package main

func rigSections() []section { return nil }
