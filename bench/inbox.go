package main

func inboxSections() []section { return nil }
