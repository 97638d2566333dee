package datax

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"mongo-sink/internal/advice"
)

const encryptedPrefix = "${enc:"

var hostAndPort = regexp.MustCompile(`^(\[[[:xdigit:]:.]+\]|[\w.-]+)(?::(\d+))?$`)

// readAddress never quotes an address, since one may hold a password.
func (p *parser) readAddress(n *node) {
	var addresses []string
	for _, item := range n.list() {
		if address := p.address(item); address != "" {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) == 0 {
		return
	}
	list := strings.Join(addresses, ",")
	if strings.HasPrefix(list, "mongodb://") || strings.HasPrefix(list, "mongodb+srv://") {
		if len(addresses) > 1 {
			p.fail(advice.Hint(n.errorf("has other entries beside a URI"), "name all the servers in the one URI"))
		}
		p.job.URI = list
		_, list, _ = splitURI(list)
	}
	for i, host := range strings.Split(list, ",") {
		p.addHost(n, i, strings.TrimSpace(host))
	}
	if p.job.URI == "" {
		p.job.URI = "mongodb://" + strings.Join(p.job.hosts, ",") + "/"
	}
}

// address fills an entry's variables, escaping those in a URI's login.
func (p *parser) address(n *node) string {
	login, hosts, rest := splitURI(n.text)
	if !strings.HasSuffix(login, "@") {
		return p.word(n)
	}
	escape := func(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
	return strings.TrimSpace(p.fill(n, login, escape) + p.fill(n, hosts+rest, nil))
}

// splitURI cuts a URI before and after its hosts. The driver's parser will not
// do, as it looks up SRV records.
func splitURI(uri string) (login, hosts, rest string) {
	scheme, _, ok := strings.Cut(uri, "://")
	if !ok {
		return "", uri, ""
	}
	beforeOptions, _, _ := strings.Cut(uri, "/?")
	start := max(len(scheme)+len("://"), strings.LastIndexByte(beforeOptions, '@')+1)
	end := start + strings.IndexAny(uri[start:]+"/", "/?")
	return uri[:start], uri[start:end], uri[end:]
}

func (p *parser) addHost(n *node, index int, host string) {
	match := hostAndPort.FindStringSubmatch(host)
	if match == nil {
		p.fail(advice.Hint(n.errorf("is not host:port in its server number %d", index+1),
			`write ["db1:27017", "db2:27017"] or one mongodb:// URI`))
		return
	}
	if port, err := strconv.ParseUint(match[2], 10, 16); match[2] != "" && (err != nil || port == 0) {
		p.fail(n.errorf("has a port outside 1 to 65535 in its server number %d", index+1))
	}
	if match[2] == "" && !strings.HasPrefix(p.job.URI, "mongodb+srv://") {
		host += ":27017"
	}
	p.job.hosts = append(p.job.hosts, host)
}

func (p *parser) readAccount(m members) {
	p.job.AuthDB = p.text(m["authDb"])
	if p.job.Username = p.text(m["userName"]); p.job.Username == "" {
		return
	}
	p.job.Password = p.text(m["userPassword"])
	if strings.HasPrefix(p.job.Password, encryptedPrefix) {
		p.fail(encrypted(m["userPassword"]))
	}
}

func encrypted(n *node) error {
	return advice.Hint(n.errorf("is encrypted as ${enc:...}, which only Addax can read"),
		"remove it, and give the password in MONGO_SINK_PASSWORD or with --password-file")
}
