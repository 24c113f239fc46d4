// Package lxd holds the end-to-end tests on a real LXD. They have the build tag "real".
package lxd
