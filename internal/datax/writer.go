package datax

import (
	"regexp"
	"slices"
	"strings"

	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
)

var (
	connectionKeys = keys{
		"address", "dbName|database", "collectionName|collection",
		"userName|username", "userPassword|password", "authDb", "preSql",
	}
	parameterKeys = slices.Concat(connectionKeys, keys{
		"connection", "datasource", "column", "splitter", "writeMode", "upsertInfo", "batchSize", "postSql",
		"envType", "tableComment", // DataWorks' editor adds these
	})
	modeKeys = keys{"isReplace|isUpsert", "replaceKey|upsertKey"}

	updateMode = regexp.MustCompile(`(?i)^update\s*\((.*)\)$`)
)

func (p *parser) readParameters(block *node) {
	m := p.object(block, parameterKeys)
	p.addMembers(m, p.only(m["connection"]), connectionKeys)

	p.readAddress(m["address"])
	if p.job.URI == "" {
		p.job.Datasource = p.word(m["datasource"])
	}
	p.readAccount(m)
	p.job.Database = p.text(m["dbName"])
	p.job.Collection = p.text(m["collectionName"])
	p.readColumns(m["column"], p.text(m["splitter"]))
	p.readMode(m["writeMode"], m["upsertInfo"])
	p.readPreSQL(m["preSql"])
	p.job.BatchSize = p.count(m["batchSize"])
	if postSQL := m["postSql"]; !postSQL.isUnset() {
		p.fail(advice.Hint(postSQL.errorf("cannot be run"), "run it after mongo-sink, and remove it from the job"))
	}
}

func (p *parser) readMode(writeMode, upsertInfo *node) {
	p.job.Mode, p.job.Key = p.mode(writeMode)
	mode, key := p.mode(upsertInfo)
	switch {
	case p.job.Mode == "":
		p.job.Mode, p.job.Key = mode, key
		if mode == "replace" {
			p.notice("rows replace stored documents as upsertInfo asks, although DataX ignores it and inserts")
		}
	case mode != "" && (mode != p.job.Mode || !slices.EqualFunc(key, p.job.Key, slices.Equal)):
		p.notice("writeMode and upsertInfo differ; writeMode applies, as in DataX")
	}
}

func (p *parser) mode(n *node) (mode string, key [][]string) {
	if n != nil && n.kind == '"' && !strings.HasPrefix(strings.TrimSpace(n.text), "{") {
		return p.namedMode(n)
	}
	m := p.object(p.embedded(n), modeKeys)
	replace, ok := p.boolean(m["isReplace"])
	switch {
	case replace:
		return "replace", p.key(n, p.commaList(m["replaceKey"]))
	case ok:
		return "insert", nil
	case !m["replaceKey"].isUnset():
		p.notice("%s names a key but does not ask to replace, so it has no effect", n.name)
	}
	return "", nil
}

func (p *parser) namedMode(n *node) (mode string, key [][]string) {
	word := p.word(n)
	if match := updateMode.FindStringSubmatch(word); match != nil {
		return "replace", p.key(n, splitCommas(match[1]))
	}
	if word != "" && !strings.EqualFold(word, "insert") {
		p.fail(advice.Hint(n.errorf("is %s, which is not a mode", advice.Quote(word)),
			`write "insert", "update(KEY)" or {"isReplace": true, "replaceKey": "KEY"}`))
	}
	return strings.ToLower(word), nil
}

func (p *parser) key(mode *node, names []string) [][]string {
	if len(names) == 0 {
		p.fail(mode.errorf("asks to replace but names no key"))
	}
	var paths [][]string
	for _, name := range names {
		// A column's name is read by the same rule, so the two always agree.
		field, err := column.Definition{Name: name}.Column()
		if err != nil {
			p.fail(lineErrorf(mode.line, "the key: %w", err))
		}
		paths = append(paths, field.Path)
	}
	return paths
}
