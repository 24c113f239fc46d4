package api

// Resource is a file that a charm declares, and an operator supplies.
type Resource struct {
	Filename string `json:"filename"`

	// SHA256 names it for [Conn.OpenBlob]. It is empty if none has been uploaded.
	SHA256 string `json:"sha256,omitempty"`
}
