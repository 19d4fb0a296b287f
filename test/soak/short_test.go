//go:build !soak

package soak

const faultsOnAHost = 15

func defaultSeed() uint64 { return 1 }
