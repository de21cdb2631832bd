package jdbc

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/database"
)

var (
	driverName   = regexp.MustCompile(`^jdbc:(\w+):`)
	placeholder  = regexp.MustCompile(`\[(serverName|portNumber|databaseName|connectionUrlFormatAttr[1-5])\]`)
	propertyName = regexp.MustCompile(`^[\w.]+$`)
)

// A driver is how the properties of one JDBC driver become the options of our URL.
type driver struct {
	scheme string
	// renamed keep their values, and settings are whole: name=value in lower case, to an option or to none.
	renamed, settings map[string]string
}

func driverOf(name string) (d driver, known bool) {
	switch name {
	case "postgresql":
		return driver{
			scheme: "postgres",
			renamed: map[string]string{
				"user": "user", "password": "password", "sslmode": "sslmode", "sslrootcert": "sslrootcert", "options": "options",
				"currentSchema": "search_path", "ApplicationName": "application_name",
			},
			settings: map[string]string{
				"ssl=true": "sslmode=verify-full", "ssl=": "sslmode=verify-full", "ssl=false": "sslmode=prefer",
				"tcpkeepalive=true": "",
			},
		}, true
	case "mysql", "mariadb":
		return driver{
			scheme: name,
			renamed: map[string]string{
				"user": "user", "password": "password", "serverSslCert": "sslrootcert", "sslrootcert": "sslrootcert",
			},
			settings: map[string]string{
				"usessl=true": "tls=true", "usessl=false": "tls=false", "sslmode=disabled": "tls=false", "sslmode=disable": "tls=false",
				"sslmode=preferred": "tls=preferred", "sslmode=required": "tls=skip-verify", "sslmode=trust": "tls=skip-verify",
				"sslmode=verify_ca": "tls=true", "sslmode=verify-ca": "tls=true", "sslmode=verify_identity": "tls=true", "sslmode=verify-full": "tls=true",
				// Our sessions are always so.
				"useunicode=true": "", "characterencoding=utf-8": "", "characterencoding=utf8": "", "servertimezone=utc": "",
				"allowpublickeyretrieval=true": "", "tcpkeepalive=true": "",
			},
		}, true
	}
	return d, false
}

// translate gives our URL for a policy, without the credentials that [user] and [password] stand for.
func translate(p *kit.Policy) (string, error) {
	format := p.Get("connectionUrlFormat")
	match := driverName.FindStringSubmatch(format)
	if match == nil {
		return "", errors.New("its connectionUrlFormat must be such as jdbc:postgresql://[serverName]:[portNumber]/[databaseName]")
	}
	d, known := driverOf(match[1])
	if !known {
		return "", fmt.Errorf("it is for %s, and only PostgreSQL, MySQL and MariaDB are supported", cmp.Or(p.Get("databaseType"), match[1]))
	}
	rest, hasHost := strings.CutPrefix(format[len(match[0]):], "//")
	if !hasHost {
		return "", fmt.Errorf("its connectionUrlFormat must start with %s// and the host", match[0])
	}
	rest = placeholder.ReplaceAllStringFunc(rest, func(name string) string {
		if name == "[databaseName]" {
			return database.Escape(p.Get("databaseName"))
		}
		return p.Get(strings.Trim(name, "[]"))
	})
	location, query, _ := strings.Cut(strings.TrimPrefix(rest, "[user]:[password]@"), "?")
	if strings.ContainsAny(location, ";=") {
		return "", errors.New("in its connectionUrlFormat, properties must follow a ?, with & between them")
	}
	options, err := d.options(query, p.Get("environmentParms"))
	return strings.TrimSuffix(d.scheme+"://"+location+"?"+strings.Join(options, "&"), "?"), err
}

// options translates a URL's query, and the properties of environmentParms.
func (d driver) options(query, more string) ([]string, error) {
	var implied, stated []string
	pairs := strings.Split(strings.TrimSuffix(query, ";"), "&")
	encoded := len(pairs)
	for i, pair := range append(pairs, strings.Split(more, ";")...) {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if plain, err := url.QueryUnescape(value); err == nil && i < encoded {
			value = plain
		}
		option, isSetting := d.settings[strings.ToLower(name+"="+value)]
		switch {
		case name == "", name == "default_none", value == "["+name+"]" && d.renamed[name] != "", isSetting && option == "":
		case isSetting && !strings.EqualFold(name, "sslMode"):
			implied = append(implied, option)
		case isSetting:
			stated = append(stated, option)
		case d.renamed[name] != "":
			stated = append(stated, d.renamed[name]+"="+database.Escape(value))
		case propertyName.MatchString(name) && strings.Contains(pair, "="):
			return nil, fmt.Errorf("its connection property %s is not supported, or not with that value", name)
		default: // perhaps the rest of a password
			return nil, errors.New("its connection properties must each be name=value")
		}
	}
	// As in the drivers, an SSL mode wins over a plain yes or no.
	for _, option := range implied {
		name, _, _ := strings.Cut(option, "=")
		if !slices.ContainsFunc(stated, func(other string) bool { return strings.HasPrefix(other, name+"=") }) {
			stated = append(stated, option)
		}
	}
	return stated, nil
}
