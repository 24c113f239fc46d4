// Package facade is the table of API methods. For each method it says who may call it, and translates the call for
// the state layer, which holds the rules.
//
// Each file adds the methods on one subject. The function that adds a method says what kind it is:
//
//	userRead, userWrite, userWriteEach   the user, on a model's socket (adapt_user.go)
//	agentRead, agentWatch, agentWrite    the given kinds of agent, each acting as itself (adapt_agent.go)
//	handle, handleBoxed                  the given roles, with a handler that may do anything
//
// No method ignores an argument in silence: a user's request that sets a key which the method's type lacks is refused
// (arguments.go).
//
// The methods and their types are declared in packages params and agentrpc. The files in testdata pin their JSON.
package facade
