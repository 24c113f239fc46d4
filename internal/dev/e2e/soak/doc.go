// Package soak changes a model at random while its agents and its controller are killed and paused, their files are
// damaged, their disk fills up and commands are interrupted. It also restores backups. It then checks that nothing was
// lost.
package soak
