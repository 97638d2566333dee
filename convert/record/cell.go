package record

// Cell is one value of a delimited row.
type Cell struct {
	// Text has no quotes or escapes left. It is not checked for valid UTF-8.
	Text []byte
	// Null reports that the cell was an unquoted null marker, which Text then holds.
	Null bool
}
