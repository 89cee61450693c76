// Package config reads the settings of brokers and NameServers, under RocketMQ's keys.
// docs/configuration.md says what each one does.
package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Settings are keys and values as a person wrote them.
type Settings map[string]string

// ReadFile reads a Java properties file such as broker.conf.
func ReadFile(path string) (Settings, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed.Map(), nil
}

// parser reads the value of one key into a field.
type parser func(value string) error

// apply parses each setting that has a value, and returns a line for the log about those that have no parser.
func (s Settings) apply(parsers map[string]parser) (warnings []string, err error) {
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		value := strings.TrimSpace(s[key])
		if parsers[key] == nil {
			unknown = append(unknown, key)
		} else if value != "" {
			if err := parsers[key](value); err != nil {
				return nil, fmt.Errorf("%s=%s: %w", key, value, err)
			}
		}
	}
	if len(unknown) > 0 {
		warnings = []string{"ignoring settings that EscrowMQ does not have: " + strings.Join(unknown, " ")}
	}
	return warnings, nil
}
