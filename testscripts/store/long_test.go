//go:build real

package store_test

const races, kills = 100, 1000
