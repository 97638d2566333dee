package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

// help is the command's --help text, taken apart. The man page and the
// completions are made from it alone, so they cannot drift from the command.
type help struct {
	summary  string
	sections []section
}

// A section has flags, lines of other text, or both.
type section struct {
	title string // "" for text under no heading
	flags []flag
	lines []string
}

type flag struct {
	short, long string // without dashes
	value       string // the placeholder; "" for a switch
	description string
}

var (
	flagStart = regexp.MustCompile(`^ {2,6}-`)
	flagLine  = regexp.MustCompile(`^ {2,6}(?:-(\w), )?--([\w-]+)(?: (\S+))? {2,}(\S.*)$`)

	// wordList matches a description that lists the values, as in "csv, json"
	// or "What to do: insert, merge or delete (default insert)".
	wordList = regexp.MustCompile(`(?:^|: )((?:[a-z-]+, )+[a-z-]+(?: or [a-z-]+)?)(?:$|;| +[(\[])`)
)

func readHelp(command string) (*help, error) {
	text, err := exec.Command(command, "--help").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --help: %w", program, err)
	}
	return parseHelp(string(text))
}

func parseHelp(text string) (*help, error) {
	first, rest, _ := strings.Cut(text, "\n")
	summary, ok := strings.CutPrefix(first, program+": ")
	if !ok {
		return nil, fmt.Errorf("--help starts with %q, not with a summary", first)
	}
	h := &help{summary: summary, sections: []section{{}}}
	for line := range strings.SplitSeq(rest, "\n") {
		if title, ok := strings.CutSuffix(line, ":"); ok && line[0] != ' ' {
			h.sections = append(h.sections, section{title: title})
		} else if err := h.sections[len(h.sections)-1].add(line); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (s *section) add(line string) error {
	match := flagLine.FindStringSubmatch(line)
	switch {
	case match != nil:
		s.flags = append(s.flags, flag{match[1], match[2], match[3], match[4]})
	case flagStart.MatchString(line):
		return fmt.Errorf("--help has a flag line of an unknown form: %q", line)
	case len(s.flags) > 0 && len(s.lines) == 0 && strings.HasPrefix(line, "    "):
		s.flags[len(s.flags)-1].description += " " + strings.TrimSpace(line)
	case line != "" || len(s.lines) > 0:
		s.lines = append(s.lines, line)
	}
	return nil
}

func (h *help) flags() []flag {
	var all []flag
	for _, s := range h.sections {
		all = append(all, s.flags...)
	}
	return all
}

func (f flag) names() []string {
	if f.short == "" {
		return []string{"--" + f.long}
	}
	return []string{"-" + f.short, "--" + f.long}
}

func (f flag) takesFile() bool { return f.value == "FILE" }

// choices returns the words that the flag's value can be. In a placeholder,
// capitals stand for free text.
func (f flag) choices() []string {
	var words []string
	for word := range strings.SplitSeq(f.value, "|") {
		if word != "" && word == strings.ToLower(word) {
			words = append(words, word)
		}
	}
	if match := wordList.FindStringSubmatch(f.description); match != nil && words == nil && f.value != "" {
		return strings.Split(strings.Replace(match[1], " or ", ", ", 1), ", ")
	}
	return words
}
