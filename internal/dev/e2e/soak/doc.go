// Package soak changes a model at random while its agents and its controller are killed
// and paused and their disk fills up, and then checks that nothing was lost.
package soak
