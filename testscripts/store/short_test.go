//go:build !real

package store_test

const races, kills = 5, 100
