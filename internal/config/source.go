// Package config reads the settings of brokers and NameServers, under RocketMQ's keys.
// docs/configuration.md says what each one does.
package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// variablePrefix makes a key into the name of an environment variable.
const variablePrefix = "ESCROWMQ_"

// Settings are keys and values as a person wrote them.
type Settings map[string]string

var pathLine = regexp.MustCompile(`(?m)^[ \t]*\w*(Path|Home|Checkpoint|abortFile)\w*[ \t=:].*$`)

// ReadFile reads a Java properties file such as broker.conf.
func ReadFile(path string) (Settings, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	if err != nil {
		return nil, err
	}
	// Read as escapes, the backslashes of a Windows path would vanish and leave the name of another folder.
	text := pathLine.ReplaceAllStringFunc(strings.ReplaceAll(string(data), "\r\n", "\n"), strings.NewReplacer(`\`, `\\`).Replace)
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed.Map(), nil
}

// FromEnvironment returns the settings among variables as os.Environ gives them, such as ESCROWMQ_brokerName=orders.
func FromEnvironment(variables []string) Settings {
	settings := Settings{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		// Most names in capitals are not meant as keys: Kubernetes makes several for a service called escrowmq.
		if key, ours := strings.CutPrefix(name, variablePrefix); ours && value != "" && (key != strings.ToUpper(key) || spellsAKey(key)) {
			settings[key] = value
		}
		if name == "JAVA_OPT" || name == "JAVA_OPT_EXT" {
			settings.addTLSOptions(value)
		}
	}
	return settings
}
