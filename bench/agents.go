package main

func agentSections() []section { return nil }
