// Package doclinks has the tests that keep the manual's links and its index true.
package doclinks
