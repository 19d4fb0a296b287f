//go:build !soak

package soak

const faultsOnAHost, faultsOnAFleet = 15, 10

func defaultSeed() uint64 { return 1 }
