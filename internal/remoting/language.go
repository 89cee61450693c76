package remoting

// Language is the language of the client library that sent a frame.
// Binary headers carry the number and JSON headers the name.
type Language uint8

// The languages that EscrowMQ tells apart.
const (
	Java  Language = 0
	Other Language = 7
	Go    Language = 9
)

var languageNames = [...]string{
	"JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY", "OTHER", "HTTP", "GO", "PHP", "OMS", "RUST",
}

// String returns the name that JSON headers use.
func (l Language) String() string {
	if int(l) >= len(languageNames) {
		l = Other
	}
	return languageNames[l]
}

func languageNamed(name []byte) Language {
	for l, known := range languageNames {
		if known == string(name) {
			return Language(l)
		}
	}
	return Other
}
