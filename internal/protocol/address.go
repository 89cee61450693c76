package protocol

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"
)

// ParseNameServers splits "host:port;host:port".
func ParseNameServers(list string) ([]string, error) {
	addresses := strings.FieldsFunc(list, IsSeparator)
	for _, address := range addresses {
		if !IsHostAndPort(address) {
			return nil, fmt.Errorf("%q is not a NameServer's host:port, such as 127.0.0.1:9876", address)
		}
	}
	if len(addresses) == 0 {
		return nil, errors.New("the list of NameServers is empty")
	}
	return addresses, nil
}

// IsHostAndPort reports whether an address can be dialled.
func IsHostAndPort(address string) bool {
	host, portText, err := net.SplitHostPort(address)
	port, _ := strconv.ParseUint(portText, 10, 16)
	return err == nil && host != "" && strconv.FormatUint(port, 10) == portText
}

// IsSeparator reports whether a character parts the items of a list in a setting.
func IsSeparator(r rune) bool { return r == ';' || r == ',' || unicode.IsSpace(r) }
