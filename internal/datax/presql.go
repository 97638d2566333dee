package datax

import (
	"slices"
	"strings"

	"mongo-sink/internal/advice"
)

const preSQLForms = `write {"type": "drop"} or {"type": "remove", "json": "{'day': '${day}'}"}, or remove it and use --delete-first`

// conditions are the query operators that an item may name.
var conditions = []string{
	"$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin",
	"$exists", "$type", "$regex", "$mod", "$all", "$size", "$elemMatch", "$not",
}

func (p *parser) readPreSQL(n *node) {
	n = p.only(n)
	if n.isUnset() {
		return
	}
	if text := strings.TrimSpace(n.text); text != "" && text[0] != '{' {
		p.fail(advice.Hint(n.errorf("is not understood"), preSQLForms))
		return
	}
	m := p.object(p.embedded(n), keys{"type", "json", "item"})
	hasFilter, hasItems := narrows(m["json"]), narrows(m["item"])
	isPartial := hasFilter || hasItems

	switch action := p.word(m["type"]); {
	case action == "" && !isPartial:
	case action == "":
		p.fail(advice.Hint(n.errorf(`has a filter but no "type"`), `add "type": "remove"`))
	case action != "drop" && action != "remove":
		p.fail(advice.Hint(n.errorf("has the unknown type %s", advice.Quote(action)), preSQLForms))
	case !isPartial:
		p.job.Overwrite = true
	case action == "drop":
		p.fail(advice.Hint(n.errorf("has a filter, but drops the whole collection"), `to delete only the matches, write "type": "remove"`))
	case hasFilter && hasItems:
		p.fail(advice.Hint(n.errorf(`has both "json" and "item"`), "keep one of them"))
	case hasFilter:
		p.job.DeleteFirst = p.jsonFilter(m["json"])
	default:
		p.job.DeleteFirst = p.itemFilter(m["item"])
	}
}

// narrows reports whether a filter's key holds anything. It is stricter than
// isUnset, since a filter that is passed over clears the whole collection.
func narrows(n *node) bool {
	return n != nil && (!n.isUnset() || n.kind == '{' || len(n.children) > 0)
}

func (p *parser) jsonFilter(n *node) string {
	filter := p.embedded(n)
	if filter == nil || filter.kind != '{' {
		p.fail(advice.Hint(n.errorf("must hold a filter in braces"),
			"a variable gives one value in a filter; pass a whole filter with --delete-first"))
		return ""
	}
	return p.render(filter, "")
}

// itemFilter returns the filter that matches where all the items do.
func (p *parser) itemFilter(n *node) string {
	items := n.children
	if n.kind != '[' {
		items = []*node{n}
	}
	var clauses []string
	names := map[string]bool{}
	for _, item := range items {
		name, test := p.item(item)
		names[name] = true
		clauses = append(clauses, quote(name)+":"+test)
	}
	if len(names) == len(clauses) {
		return "{" + strings.Join(clauses, ",") + "}"
	}
	return `{"$and":[{` + strings.Join(clauses, "},{") + "}]}"
}

func (p *parser) item(n *node) (name, test string) {
	m := p.object(n, keys{"name", "condition", "value"})
	if m["name"].isUnset() || m["name"].kind != '"' || m["value"] == nil {
		p.fail(n.errorf(`needs a "name" and a "value" in each entry`))
		return "", ""
	}
	name = p.fillName(n, m["name"].text)
	if strings.HasPrefix(name, "$") {
		p.fail(advice.Hint(n.errorf("names %s, which is not a field", advice.Quote(name)), `write such a filter as "json"`))
	}
	if m["condition"].isUnset() {
		return name, p.render(m["value"], "")
	}
	condition := strings.TrimSpace(m["condition"].text)
	if !slices.Contains(conditions, condition) {
		condition = p.word(m["condition"])
	}
	if !slices.Contains(conditions, condition) {
		err := m["condition"].errorf("is %s, which is not a query operator", advice.Quote(condition))
		p.fail(advice.Suggest(err, condition, conditions))
	}
	return name, "{" + quote(condition) + ":" + p.render(m["value"], evaluator("", condition)) + "}"
}
