//go:build !real

package store

const powerCutSeeds = 6
