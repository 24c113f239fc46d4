// Package surface tests what a program gets by importing the module: the exported API, which api.txt
// lists, and the dependencies, which the files in the directory linked list.
package surface
