package main

func landingSections() []section { return nil }
