//go:build !soak

package soak

const faultsOnAHost, faultsOnAFleet = 15, 10

const hostsWithTasks, faultsOnTasks = 1, 8

func defaultSeed() uint64 { return 1 }
