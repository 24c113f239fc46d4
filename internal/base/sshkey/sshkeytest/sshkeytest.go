// Package sshkeytest has public keys for tests, without comments. Their private keys were not kept.
package sshkeytest

// The keys, and the fingerprints that ssh-keygen gives for the first.
const (
	First  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIKWYMAIcznaaqegWbVU7Sp6G6S0QW0Vusgufye1Ly0gL"
	Second = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPbrqicp69NusZEeaOcNBZ7vtMHd6eYIaM1U47xlrL8f"
	Third  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAII5Z4FutVkEh8yBizHH7LCQhg93pLiXsftmzsujz/DPg"

	FirstMD5    = "76:54:cd:7a:c2:a3:f7:c7:1c:58:43:4e:47:1f:af:53"
	FirstSHA256 = "SHA256:ULRilc6Pz/2p8CE4mpDOhY527viXz2tGSJN5LcB9pe0"
)
