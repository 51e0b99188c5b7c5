// Command empty does nothing, which is the floor under every other figure.
package main

func main() {}
