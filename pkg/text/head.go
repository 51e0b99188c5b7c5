package text

// Head is a writer that keeps the first 64 KiB of a command's output, and lets the rest go.
type Head struct{ kept []byte }

func (h *Head) Write(p []byte) (int, error) {
	h.kept = append(h.kept, p[:min(len(p), 64<<10-len(h.kept))]...)
	return len(p), nil
}

func (h *Head) String() string { return string(h.kept) }
