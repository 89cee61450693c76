package protocol

import "testing"

func TestKeysThatAreNotStringsAreQuoted(t *testing.T) {
	for loose, want := range map[string]string{
		`{"a:{,\"":[1,{"b\\":2}]}`:         `{"a:{,\"":[1,{"b\\":2}]}`,
		`{"t@g":{0:5, -1:7}}`:              `{"t@g":{"0":5,"-1":7}}`,
		`{{"queueId":1}:{"n":2},{}:{3:4}}`: `{"{\"queueId\":1}":{"n":2},"{}":{"3":4}}`,
		`}]:`:                              `"}]":`,
	} {
		if got := quoteKeys([]byte(loose)); string(got) != want {
			t.Errorf("%s became %s, want %s", loose, got, want)
		}
	}
}
