package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

func text(field *string) parser {
	return func(value string) error {
		*field = value
		return nil
	}
}

// name takes what clients can use as a topic's name, as they do those of clusters and brokers.
func name(field *string) parser {
	return func(value string) error {
		if protocol.CheckTopicName(strings.ReplaceAll(value, ".", "_")) != nil {
			return errors.New("must be up to 127 letters, digits, dots, dashes and underscores")
		}
		*field = value
		return nil
	}
}

func number[N ~int | ~int32 | ~int64](field *N, least, most N) parser {
	return func(value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n < int64(least) || n > int64(most) {
			return fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		*field = N(n)
		return nil
	}
}

func port(field *int) parser { return number(field, 0, math.MaxUint16) }

func millis(field *time.Duration, least int64) parser {
	return func(value string) error {
		var n int64
		if err := number(&n, least, math.MaxInt32)(value); err != nil {
			return fmt.Errorf("%w, in milliseconds", err)
		}
		*field = time.Duration(n) * time.Millisecond
		return nil
	}
}

// either sets field if the value is yes and clears it if it is no, in any case.
func either(field *bool, yes, no string) parser {
	return func(value string) error {
		*field = strings.EqualFold(value, yes)
		if !*field && !strings.EqualFold(value, no) {
			return fmt.Errorf("must be %s or %s", yes, no)
		}
		return nil
	}
}

func boolean(field *bool) parser { return either(field, "true", "false") }

// only refuses a setting that would not be honoured, where ignoring it would be unsafe.
func only(why string, allowed ...string) parser {
	return func(value string) error {
		if !slices.ContainsFunc(allowed, func(a string) bool { return strings.EqualFold(a, value) }) {
			return errors.New(why)
		}
		return nil
	}
}

func addresses(field *[]string) parser {
	return func(value string) (err error) {
		*field, err = protocol.ParseNameServers(value)
		return err
	}
}

func hostAndPort(field *string) parser {
	return func(value string) error {
		if !protocol.IsHostAndPort(value) {
			return errors.New("must be host:port")
		}
		*field = value
		return nil
	}
}

// role takes a master's word on its slaves. A slave has none.
func role(asyncSlaves **bool) parser {
	return func(value string) error {
		if strings.EqualFold(value, "SLAVE") {
			return nil
		}
		*asyncSlaves = new(bool)
		if either(*asyncSlaves, "ASYNC_MASTER", "SYNC_MASTER")(value) != nil {
			return errors.New("must be SYNC_MASTER, ASYNC_MASTER or SLAVE")
		}
		return nil
	}
}
