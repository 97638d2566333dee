package datax

import (
	"cmp"
	"math"
	"strconv"

	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
)

// The keys on each list's last line tune Java or DataWorks' own machines, or
// casts that mongo-sink never makes.
var (
	settingKeys = keys{
		"speed", "errorLimit", "dryRun", "timeZone",
		"jvmOption", "executeMode", "failoverEnable", "keyVersion", "locale",
	}
	speedKeys = keys{
		"channel|concurrent", "record", "byte|bytes", "mbps", "throttle", "batchSize",
		"jvmOption", "dmu",
	}
	castKeys = keys{
		"timeZone", "datetimeFormat", "dateFormat", "extraFormats",
		"timeFormat", "encoding",
	}
)

func (p *parser) readSetting(setting, core *node) {
	m := p.object(setting, settingKeys)
	p.readErrorLimit(m["errorLimit"])
	p.readSpeed(m["speed"], core.find("transport", "channel", "speed"))
	p.job.DryRun, _ = p.boolean(m["dryRun"])
	p.readZone(m["timeZone"])
}

func (p *parser) readErrorLimit(n *node) {
	m := p.object(n, keys{"record", "percentage"})
	if rows, ok := p.integer(m["record"]); ok {
		if rows < 0 {
			p.fail(m["record"].errorf("must be 0 or more, not %d", rows))
		}
		p.job.MaxErrors = strconv.Itoa(rows)
		return
	}
	fraction, ok := p.number(m["percentage"])
	if !ok {
		return
	}
	if fraction < 0 || fraction > 1 {
		err := m["percentage"].errorf("must be a fraction from 0 to 1, not %v", fraction)
		p.fail(advice.Hint(err, "0.02 is 2%%"))
	}
	// Single precision hides the product's rounding: 0.07 gives 7%.
	p.job.MaxErrors = strconv.FormatFloat(math.Abs(fraction)*100, 'f', -1, 32) + "%"
}

// readSpeed reads the whole job's limits. Where it has none, those of each
// channel add up to one.
func (p *parser) readSpeed(speed, eachChannel *node) {
	m := p.object(speed, speedKeys)
	p.job.Workers = p.count(m["channel"])
	p.job.BatchSize = cmp.Or(p.job.BatchSize, p.count(m["batchSize"]))

	rows, bytes := float64(p.count(m["record"])), float64(p.count(m["byte"]))
	if throttle, _ := p.boolean(m["throttle"]); throttle {
		if mbps, _ := p.number(m["mbps"]); mbps > 0 {
			bytes = math.Ceil(mbps * (1 << 20))
		}
	}
	if rows == 0 && bytes == 0 {
		each, channels := p.object(eachChannel, speedKeys), float64(max(1, p.job.Workers))
		rows, bytes = float64(p.count(each["record"]))*channels, float64(p.count(each["byte"]))*channels
	}
	rate := func(limit float64) string { return strconv.FormatFloat(min(limit, largest), 'f', 0, 64) }
	switch {
	case rows > 0:
		p.job.Rate = rate(rows)
		if bytes > 0 {
			p.notice("the job caps both rows and bytes a second; only the cap of %s rows applies", p.job.Rate)
		}
	case bytes > 0:
		p.job.Rate = rate(bytes) + "B"
	}
}

func (p *parser) readCommon(common *node) {
	m := p.object(p.object(common, keys{"column"})["column"], castKeys)
	p.readZone(m["timeZone"])
	for _, key := range []string{"datetimeFormat", "dateFormat", "extraFormats"} {
		for _, item := range m[key].list() {
			p.addDatePattern(item)
		}
	}
}

func (p *parser) addDatePattern(n *node) {
	pattern := p.text(n)
	if pattern == "" {
		return
	}
	if _, err := (column.Definition{Name: n.name, Type: "date", Format: pattern}).Column(); err != nil {
		p.fail(lineErrorf(n.line, "%w", err))
	}
	p.job.DatePatterns = append(p.job.DatePatterns, pattern)
}

func (p *parser) readZone(n *node) {
	zone := p.word(n)
	if zone == "" {
		return
	}
	if _, err := column.ParseZone(zone); err != nil {
		p.fail(lineErrorf(n.line, "%w", err))
	}
	p.job.Zone = zone
}
