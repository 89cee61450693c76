package config

import (
	"os"
	"regexp"
	"testing"
)

func TestTheShippedSettingsDrawNoWarning(t *testing.T) {
	shipped := func(name string) string {
		data, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	variables := Settings{}
	assignment := regexp.MustCompile(variablePrefix + `(\w+)[=: "]+([^\s",}]+)`)
	for _, match := range assignment.FindAllStringSubmatch(shipped("Dockerfile")+shipped("deploy/compose.yaml"), -1) {
		variables[match[1]] = match[2]
	}
	for _, settings := range []Settings{variables, read(t, shipped("deploy/broker.conf"))} {
		if _, warnings, err := LoadBroker(settings); len(settings) == 0 || warnings != nil || err != nil {
			t.Errorf("%v gave %v, %v", settings, warnings, err)
		}
	}
	if _, warnings, err := LoadNameServer(read(t, shipped("deploy/nameserver.conf"))); warnings != nil || err != nil {
		t.Errorf("the NameServer's gave %v, %v", warnings, err)
	}
}
