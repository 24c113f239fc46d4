package yamldoc

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// noBreakSpace is common in text copied from a web page. YAML treats it as a letter.
const noBreakSpace = "\u00a0"

var (
	errorWithLine         = regexp.MustCompile(`^line (\d+): (.*)`)
	unknownAnchor         = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	control               = regexp.MustCompile(`[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x{84}\x{86}-\x{9f}\x{fffe}\x{ffff}]`)
	markdownFence         = regexp.MustCompile("(?m)^```")
	misplacedNoBreakSpace = regexp.MustCompile(`(?m)(:|^ *-?)` + noBreakSpace)
)

// syntaxError rewrites the parser's error as FILE:LINE: CAUSE. It finds the line if the
// parser gives none, and never quotes the file, which may be secret.
func syntaxError(file, text string, err error) error {
	line, cause := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := errorWithLine.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	lineAt := func(offset int) int { return 1 + strings.Count(text[:max(0, offset)], "\n") }
	if match := unknownAnchor.FindStringSubmatch(cause); match != nil {
		line = lineAt(strings.Index(text, "*"+match[1]))
		cause = "an alias of an unknown anchor; a value that starts with * must be quoted"
	} else if at := control.FindStringIndex(text); at != nil && strings.HasPrefix(cause, "control characters") {
		line = lineAt(at[0])
	} else if at := misplacedNoBreakSpace.FindStringIndex(text); at != nil && lineAt(at[0]) <= line {
		line, cause = lineAt(at[0]), "YAML does not treat a no-break space as a space; replace it with a plain space"
	} else if at := markdownFence.FindStringIndex(text); at != nil && lineAt(at[0]) == line {
		cause = "a Markdown code fence is not YAML; remove the lines that start with ```"
	} else if strings.HasSuffix(cause, "cannot start any token") {
		cause += "; indent with spaces, not tabs, and quote a value that starts with @, % or `"
	}
	return fmt.Errorf("%s:%d: %s", file, line, cause)
}
