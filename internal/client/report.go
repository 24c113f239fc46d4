package client

// Reporter tells the user how an operation is going. An operation's results are return values instead.
type Reporter interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)

	// Progress announces a step that may take long. Stop it before reporting anything else.
	Progress(text string) Progress
}

// Progress is a step that is under way.
type Progress interface {
	// Set replaces the text that says what the step is waiting for.
	Set(text string)
	// Stop ends the step. It may be called more than once.
	Stop()
}
