package api

// Resource is a file that a charm declares, and an operator supplies.
type Resource struct {
	Filename string `json:"filename"`

	// SHA256 identifies the file for [Conn.OpenBlob]. It is empty if no file has been uploaded.
	SHA256 string `json:"sha256,omitempty"`
}
