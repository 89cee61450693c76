package rig

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// Metrics returns the figures of a broker's /metrics by name, each summed over its labels.
func (s *Server) Metrics(t testing.TB) map[string]float64 {
	t.Helper()
	response, err := http.Get("http://" + s.HTTPAddr + "/metrics") //nolint:noctx // The server gives up by itself.
	Must(t, err)
	text, err := io.ReadAll(response.Body)
	Must(t, errors.Join(err, response.Body.Close()))
	sums := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			Must(t, err)
			sums[line[:strings.IndexAny(line, "{ ")]] += value
		}
	}
	return sums
}
