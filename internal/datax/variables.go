package datax

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"mongo-sink/internal/advice"
)

const bracedVariable = `\$\{[^{}"'\\\s]+\}`

var (
	variable = regexp.MustCompile(bracedVariable + `|\$\w+`)

	// javaProperty matches the first of DataX's -Dname=value settings and the
	// start of the next. Quotes around a value are removed, as DataX's shell does.
	javaProperty = regexp.MustCompile(`(?s)^\s*-D([^\s=]+)=(?:'([^']*)'|"([^"]*)"|(.*?))(\s+-D[^\s=]+=|\s*$)`)
)

func parseParams(params []string) (map[string]string, error) {
	variables := map[string]string{}
	for i, param := range params {
		if !utf8.ValidString(param) {
			return nil, advice.Usagef("-p number %d is not UTF-8", i+1)
		}
		if !addParam(variables, param) {
			// The text is left out, since it may be a password.
			err := advice.Usagef("-p number %d has no name before an equals sign", i+1)
			return nil, advice.Hint(err, `write -p name=value, or -p "-Dname=value -Dother=value"`)
		}
	}
	return variables, nil
}

func addParam(variables map[string]string, param string) bool {
	if !strings.HasPrefix(strings.TrimSpace(param), "-D") {
		name, value, ok := strings.Cut(param, "=")
		variables[name] = value
		return ok && name != ""
	}
	for strings.TrimSpace(param) != "" {
		match := javaProperty.FindStringSubmatch(param)
		if match == nil {
			return false
		}
		variables[match[1]] = match[2] + match[3] + match[4]
		param = param[len(match[0])-len(match[5]):]
	}
	return true
}

// fill replaces the variables in text, which is n's or a part of it. Values
// pass through escape, if given, and are not searched for further variables.
func (p *parser) fill(n *node, text string, escape func(string) string) string {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		value, ok := p.variables[strings.Trim(reference[1:], "{}")]
		if !ok {
			if p.err == nil && (reference[1] == '{' || n.unquoted) {
				p.fail(undefined(n, reference))
			}
			return reference
		}
		if escape != nil {
			return escape(value)
		}
		return value
	})
}

// fillName fills only ${name}, for a place where $name is a query operator.
func (p *parser) fillName(n *node, name string) string {
	if !strings.Contains(name, "${") {
		return name
	}
	filled := p.fill(n, name, nil)
	if filled == "" || filled[0] == '$' {
		p.fail(lineErrorf(n.line, "the variable in %s must give a field's name", advice.Quote(name)))
	}
	return filled
}

func undefined(n *node, reference string) error {
	if strings.HasPrefix(reference, encryptedPrefix) {
		return encrypted(n)
	}
	if mayBePassword(n, reference) {
		return advice.Hint(n.errorf("holds a variable that is not set"),
			"set it with -p name=value; a password that only looks like a variable can itself come from -p")
	}
	err := lineErrorf(n.line, "the variable %s is not set", advice.Quote(reference))
	return advice.Hint(err, "add -p %s", advice.Quote(strings.Trim(reference[1:], "{}")+"=VALUE"))
}

// mayBePassword reports whether what looks like a variable in n may be some
// characters of a password. A password that is all one ${name} is a variable.
func mayBePassword(n *node, reference string) bool {
	if key, _ := parameterKeys.lookUp(n.name); key == "userPassword" {
		return n.text != reference || reference[1] != '{'
	}
	login, _, _ := splitURI(n.text)
	return strings.Contains(login, reference) && !strings.HasSuffix(login, ":"+reference+"@")
}
