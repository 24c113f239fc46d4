package charm

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

const ignoreFile = ".jujuignore"

// standardIgnores are left out of every charm, unless .jujuignore includes them again with "!".
var standardIgnores = []string{".git", ".svn", ".hg", ".bzr", ".tox", "/build/", ignoreFile}

// ignoreRules are patterns in the syntax of .gitignore.
type ignoreRules []ignoreRule

type ignoreRule struct {
	glob    string
	keep    bool // the line began with "!"
	dirOnly bool // the line ended with "/"
}

// readIgnore returns the rules in skips, followed by the rules in the charm's .jujuignore.
func readIgnore(repo *repository, skips []string) (ignoreRules, error) {
	var rules ignoreRules
	for _, line := range skips {
		rules = append(rules, parseIgnoreRule(line))
	}
	name, err := repo.resolve(repo.abs(path.Join(repo.charm, ignoreFile)))
	if errors.Is(err, errMissing) {
		return rules, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s %w", ignoreFile, err)
	}
	data, err := repo.root.ReadFile(name)
	if err != nil {
		return nil, err
	}
	text, err := yamldoc.Text(ignoreFile, data)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if strings.HasSuffix(line, `\`) {
			line += " " // the space was escaped
		}
		rule := parseIgnoreRule(line)
		if !doublestar.ValidatePattern(rule.glob) {
			return nil, fmt.Errorf("%s:%d: %q is not a valid pattern", ignoreFile, i+1, line)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func parseIgnoreRule(line string) ignoreRule {
	var rule ignoreRule
	line, rule.keep = strings.CutPrefix(line, "!")
	line, rule.dirOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") {
		line += "/*" // what is inside, and not the directory itself
	}
	rule.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
	return rule
}

// match reports whether to leave name out. The last rule that matches decides.
func (rules ignoreRules) match(name string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, name) {
			return !rule.keep
		}
	}
	return false
}
