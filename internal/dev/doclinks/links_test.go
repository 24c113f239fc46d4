package doclinks

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

const index = "docs/README.md"

var source = os.DirFS("../../..")

func TestLinks(t *testing.T) {
	for _, problem := range brokenLinks(source, readPages(t, source)) {
		t.Error(problem)
	}
}

func TestEveryPageIsInTheIndex(t *testing.T) {
	pages := readPages(t, source)
	if len(pages[index].links) == 0 {
		t.Fatalf("%s has no links", index)
	}
	for name := range pages {
		if name == index || !strings.HasPrefix(name, "docs/") || strings.HasPrefix(name, "docs/examples/") {
			continue
		}
		if !slices.ContainsFunc(pages[index].links, func(l link) bool { return l.file == name }) {
			t.Errorf("%s does not link to %s", index, name)
		}
	}
}

// Comments, messages and the Makefile name pages by their paths.
func TestPagesNamedInCode(t *testing.T) {
	pagePath := regexp.MustCompile(`\bdocs/[\w/-]+\.md\b`)
	for name, text := range readFiles(t, source, "*.go", "*.yml", "*.sh", "Makefile") {
		for _, page := range pagePath.FindAllString(text, -1) {
			if _, err := fs.Stat(source, page); err != nil {
				t.Errorf("%s names %s, which does not exist", name, page)
			}
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"a/one.md": {Data: []byte("# One\n" +
			"[good](../two.md#the-wait-command-again-1), [good](#one), [good](../a), " +
			"[outside](https://example.com/x)\n" +
			"`Key[T](code)`\n```go\n# Comment\nKey[T](code)\n```\n" +
			"[no\nfile](three.md) ![no image](x.png) [no heading](../two.md#one) [`in` a sample](#comment)\n")},
		"two.md": {Data: []byte("## The `wait` command, again\n## The `wait` command, again\n")},
	}
	want := []string{
		"a/one.md links to a/one.md#comment, which is not a heading",
		"a/one.md links to a/three.md, which does not exist",
		"a/one.md links to a/x.png, which does not exist",
		"a/one.md links to two.md#one, which is not a heading",
	}
	if diff := cmp.Diff(want, brokenLinks(files, readPages(t, files))); diff != "" {
		t.Error(diff)
	}
}

type page struct {
	anchors []string
	links   []link // only those into the repository
}

type link struct {
	file   string // from the repository's root
	anchor string
}

func brokenLinks(files fs.FS, pages map[string]page) (problems []string) {
	for name, p := range pages {
		for _, l := range p.links {
			if _, err := fs.Stat(files, l.file); err != nil {
				problems = append(problems, fmt.Sprintf("%s links to %s, which does not exist", name, l.file))
			} else if l.anchor != "" && !slices.Contains(pages[l.file].anchors, l.anchor) {
				problems = append(problems,
					fmt.Sprintf("%s links to %s#%s, which is not a heading", name, l.file, l.anchor))
			}
		}
	}
	slices.Sort(problems)
	return problems
}

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	linkTarget  = regexp.MustCompile(`\]\(([^)]*)\)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readPages(t *testing.T, files fs.FS) map[string]page {
	t.Helper()
	pages := map[string]page{}
	for name, text := range readFiles(t, files, "*.md") {
		text = codeBlock.ReplaceAllString(text, "")
		pages[name] = page{anchors: anchorsIn(text), links: linksIn(name, text)}
	}
	return pages
}

// anchorsIn names the headings as GitHub does.
func anchorsIn(text string) (anchors []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		repeats := seen[anchor]
		seen[anchor]++
		if repeats > 0 {
			anchor = fmt.Sprintf("%s-%d", anchor, repeats)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func linksIn(name, text string) (links []link) {
	for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
		if strings.Contains(match[1], "://") {
			continue
		}
		file, anchor, _ := strings.Cut(match[1], "#")
		if file == "" {
			file = path.Base(name)
		}
		links = append(links, link{file: path.Join(path.Dir(name), file), anchor: anchor})
	}
	return links
}

// readFiles returns the text of the files whose names match a pattern. It skips hidden directories,
// and what make builds.
func readFiles(t *testing.T, files fs.FS, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (name == "bin" || name == "dist" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		for _, pattern := range patterns {
			if matches, _ := path.Match(pattern, entry.Name()); matches {
				text, err := fs.ReadFile(files, name)
				texts[name] = string(text)
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}
