// Package e2e tests the real binaries from the outside. Tests that need more than
// Go have the build tag "real", and names that start with TestReal.
package e2e
