package main

import (
	"fmt"
	"strings"
)

// bashScript takes the cases for flags with a value, then all the long flags.
// It needs no bash-completion package.
const bashScript = `_mongo_sink() {
	local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD-1]}
	# Bash makes three words of --flag=value.
	if [[ $word == = ]]; then
		word=
	elif [[ $flag == = ]]; then
		flag=${COMP_WORDS[COMP_CWORD-2]}
	fi

	local choices=
	case $flag in
%s	*) [[ $word == -* ]] || return 0; choices='%s' ;;
	esac
	compopt +o default 2>/dev/null
	COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _mongo_sink mongo-sink
`

func (h *help) bashCompletion() []byte {
	var cases []byte
	var names []string
	for _, f := range h.flags() {
		names = append(names, "--"+f.long)
		pattern := strings.Join(f.names(), "|")
		if f.takesFile() {
			cases = fmt.Appendf(cases, "\t%s) return 0 ;;\n", pattern)
		} else if f.value != "" {
			cases = fmt.Appendf(cases, "\t%s) choices='%s' ;;\n", pattern, strings.Join(f.choices(), " "))
		}
	}
	return fmt.Appendf(nil, bashScript, cases, strings.Join(names, " "))
}

var zshEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`, "'", `'\''`)

func (h *help) zshCompletion() []byte {
	script := fmt.Appendf(nil, "#compdef %s\n\n_arguments \\\n", program)
	for _, f := range h.flags() {
		value := ""
		switch choices := f.choices(); {
		case f.takesFile():
			value = ":FILE:_files"
		case choices != nil:
			value = fmt.Sprintf(":%s:(%s)", zshEscapes.Replace(f.value), strings.Join(choices, " "))
		case f.value != "":
			value = fmt.Sprintf(":%s: ", zshEscapes.Replace(f.value))
		}
		for _, name := range f.names() {
			if value != "" {
				name += "=" // the value may be joined or be the next word
			}
			script = fmt.Appendf(script, "\t'*%s[%s]%s' \\\n", name, zshEscapes.Replace(f.description), value)
		}
	}
	return append(script, "\t'*:FILE:_files'\n"...)
}

var fishEscapes = strings.NewReplacer(`\`, `\\`, "'", `\'`)

func (h *help) fishCompletion() []byte {
	var script []byte
	for _, f := range h.flags() {
		script = fmt.Appendf(script, "complete -c %s -l %s", program, f.long)
		if f.short != "" {
			script = fmt.Appendf(script, " -s %s", f.short)
		}
		switch choices := f.choices(); {
		case f.takesFile():
			script = append(script, " -r"...)
		case choices != nil:
			script = fmt.Appendf(script, " -x -a '%s'", strings.Join(choices, " "))
		case f.value != "":
			script = append(script, " -x"...)
		}
		script = fmt.Appendf(script, " -d '%s'\n", fishEscapes.Replace(f.description))
	}
	return script
}
