package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// text takes any value that passes a check.
func text(field *string, check func(value string) error) setting {
	return setting{
		parse: func(value string) error {
			err := check(value)
			if err == nil {
				*field = value
			}
			return err
		},
		show: func() string { return *field },
	}
}

// checkName passes what clients can use as a topic's name, as they do those of clusters and brokers.
func checkName(value string) error {
	if protocol.CheckTopicName(strings.ReplaceAll(value, ".", "_")) != nil {
		return errors.New("must be up to 127 letters, digits, dots, dashes and underscores")
	}
	return nil
}

var hostName = regexp.MustCompile(`^[\w.-]+$`)

func checkHost(value string) error {
	if _, err := netip.ParseAddr(value); err != nil && !hostName.MatchString(value) {
		return errors.New("must be an IP address or a host name, without a port")
	}
	return nil
}

func checkAdvertisedHost(value string) error {
	if isUnspecified(value) {
		return errors.New("must be an address that others can connect to; bindAddress says where to listen")
	}
	return checkHost(value)
}

func checkHostAndPort(value string) error {
	if !protocol.IsHostAndPort(value) {
		return errors.New("must be host:port")
	}
	return nil
}

var windowsPath = regexp.MustCompile(`^[A-Za-z]:|\\`)

func checkFolder(value string) error {
	switch {
	case windowsPath.MatchString(value):
		return errors.New("must be a path with no drive letter or backslash, such as /var/lib/escrowmq")
	case strings.ContainsAny(value[:1], `~$"'`):
		return errors.New("write the path in full, since neither ~, variables nor quotes are interpreted")
	case strings.ContainsRune(value, utf8.RuneError):
		return errors.New("save the file as UTF-8")
	default:
		return nil
	}
}

// number shows nothing for a field below least, which is one that is not set.
func number[N ~int | ~int32 | ~int64](field *N, least, most N) setting {
	return setting{
		parse: func(value string) error {
			n, err := strconv.ParseInt(value, 10, 64)
			if err != nil || n < int64(least) || n > int64(most) {
				return fmt.Errorf("must be a whole number from %d to %d", least, most)
			}
			*field = N(n)
			return nil
		},
		show: func() string {
			if *field < least {
				return ""
			}
			return fmt.Sprint(*field)
		},
	}
}

func port(field *int) setting { return number(field, 0, math.MaxUint16) }

// advertisedPort is the port that is listened on unless it is set.
func advertisedPort(field *int, listener *Listener) setting {
	return setting{
		parse: number(field, 1, math.MaxUint16).parse,
		show:  func() string { return number(new(cmp.Or(*field, listener.Port)), 1, math.MaxUint16).show() },
	}
}

func millis(field *time.Duration, least int64) setting {
	return setting{
		parse: func(value string) error {
			var n int64
			if err := number(&n, least, math.MaxInt32).parse(value); err != nil {
				return fmt.Errorf("%w, in milliseconds", err)
			}
			*field = time.Duration(n) * time.Millisecond
			return nil
		},
		show: func() string { return fmt.Sprint(field.Milliseconds()) },
	}
}

// either sets field if the value is yes and clears it if it is no, in any case.
func either(field *bool, yes, no string) setting {
	return setting{
		parse: func(value string) error {
			*field = strings.EqualFold(value, yes)
			if !*field && !strings.EqualFold(value, no) {
				return fmt.Errorf("must be %s or %s", yes, no)
			}
			return nil
		},
		show: func() string {
			if *field {
				return yes
			}
			return no
		},
	}
}

// oneOf takes one of some words in any case, and keeps it in lower case.
func oneOf(field *string, words ...string) setting {
	return setting{
		parse: func(value string) error {
			if *field = strings.ToLower(value); !slices.Contains(words, *field) {
				return fmt.Errorf("must be one of %s", strings.Join(words, ", "))
			}
			return nil
		},
		show: func() string { return *field },
	}
}

func boolean(field *bool) setting { return either(field, "true", "false") }

// list shows its items with semicolons between them.
func list(field *[]string, split func(value string) ([]string, error)) setting {
	return setting{
		parse: func(value string) (err error) {
			*field, err = split(value)
			return err
		},
		show: func() string { return strings.Join(*field, ";") },
	}
}

// alias is another key for a setting, under which it is not shown.
func alias(s setting) setting { return setting{parse: s.parse} }
