package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// setting ties a key to a field.
type setting struct {
	parse func(value string) error
	show  func() string // nil if another key shows the field, or there is none
}

// table is settings under their keys.
type table map[string]setting

// verdict is what a server has to say about its settings. Any problem stops the start.
type verdict struct {
	warnings []string
	problems []error
}

func (v *verdict) warn(format string, args ...any) {
	v.warnings = append(v.warnings, fmt.Sprintf(format, args...))
}

func (v *verdict) ignore(what string, keys []string) {
	if len(keys) > 0 {
		v.warn("ignoring settings that %s: %s", what, strings.Join(keys, " "))
	}
}

func (v *verdict) refuse(problem error) { v.problems = append(v.problems, problem) }

func (v *verdict) err() error { return errors.Join(v.problems...) }

// get returns a key's value, which is empty if it is not set.
func (s Settings) get(key string) string { return strings.TrimSpace(s[key]) }

// apply parses the settings that are a server's own, and gives its verdict on all.
func (s Settings) apply(own table) (v verdict) {
	var tuning, ofBrokers, unknown []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		value := s.get(key)
		switch {
		case own[key].parse != nil:
			if s.get(supersededBy[key]) == "" {
				v.refuse(own[key].read(key, value))
			}
		case refusals[key].parse != nil:
			v.refuse(refusals[key].read(key, value))
		case differences[key].parse != nil:
			if err := differences[key].read(key, value); err != nil {
				v.warn("ignoring %v", err)
			}
		case slices.Contains(tuningKeys, key):
			tuning = append(tuning, key)
		case slices.Contains(allKeys(), key):
			ofBrokers = append(ofBrokers, key)
		case !v.recognise(key, value):
			unknown = append(unknown, key)
		}
	}
	v.ignore("only concern RocketMQ's internals", tuning)
	v.ignore("only a broker has", ofBrokers)
	v.ignore("EscrowMQ does not have", unknown)
	return v
}

// recognise gives a verdict on a key that is in no table, if it can tell what was meant.
func (v *verdict) recognise(key, value string) bool {
	switch meant := nearestKey(key); {
	case isVital(meant):
		v.refuse(fmt.Errorf("%s: there is no such key, and this one is too important to ignore: did you mean %s?", key, meant))
	case isAboutSecurity(key) && !strings.EqualFold(value, "false"):
		v.refuse(fmt.Errorf("%s: %w", key, errUnknownSecurity))
	case meant != "":
		v.warn("ignoring %s: did you mean %s?", key, meant)
	default:
		return false
	}
	return true
}

var trailingComment = regexp.MustCompile(`\s#`)

// read parses a value, unless it is empty, and names the setting in any error.
func (s setting) read(key, value string) (err error) {
	if trailingComment.MatchString(value) {
		err = errors.New("put the comment on a line of its own")
	} else if value != "" {
		err = s.parse(value)
	}
	if err != nil && secretWord.MatchString(key) {
		return fmt.Errorf("%s: %w", key, err)
	} else if err != nil {
		return fmt.Errorf("%s=%s: %w", key, value, err)
	}
	return nil
}
