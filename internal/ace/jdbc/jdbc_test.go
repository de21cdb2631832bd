package jdbc_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/ace/jdbc"
	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
)

func TestDataSource(t *testing.T) {
	cfg, err := config.Parse("", []byte("Credentials: {ServerCredentials: {jdbc: {shop: {username: u, password: 'a&b@'}}}}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	const (
		place    = "//[serverName]:[portNumber]/[databaseName]"
		postgres = "connectionUrlFormat=jdbc:postgresql:" + place
		mysql    = "connectionUrlFormat=jdbc:mysql:" + place
	)
	for elements, want := range map[string]string{
		postgres + "?user=[user]&password=[password] securityIdentity=shop maxConnectionPoolSize=3":               "postgres://u:a%26b%40@db:1/a%2Fb of 3",
		postgres + "?currentSchema=[connectionUrlFormatAttr1] connectionUrlFormatAttr1=s maxConnectionPoolSize=0": "postgres://db:1/a%2Fb?search_path=s of 8",
		postgres + "?ssl=true environmentParms=default_none securityIdentity=default_User@default_Password":       "postgres://db:1/a%2Fb?sslmode=verify-full of 8",
		postgres + "?sslmode=require environmentParms=ssl=true;":                                                  "postgres://db:1/a%2Fb?sslmode=require of 8",
		mysql + "?useUnicode=true securityIdentity=jdbc::shop":                                                    "mysql://u:a%26b%40@db:1/a%2Fb of 8",
		mysql + "?sslMode=PREFERRED":                                   "mysql://db:1/a%2Fb?tls=preferred of 8",
		mysql + "?serverSslCert=ca.pem":                                "mysql://db:1/a%2Fb?sslrootcert=ca.pem of 8",
		postgres + "?ssl=false":                                        "postgres://db:1/a%2Fb?sslmode=prefer of 8",
		mysql + "?sslMode=VERIFY_IDENTITY&useSSL=false":                "mysql://db:1/a%2Fb?tls=true of 8",
		"connectionUrlFormat=jdbc:mariadb://other/x?user=v&password=w": "mariadb://other/x?user=v&password=w of 8",

		"connectionUrlFormat=jdbc:oracle:thin:a/hunter2@db databaseType=Oracle securityIdentity=none": "it is for Oracle, and only",
		"connectionUrlFormat=hunter2":          "must be such as",
		postgres + ":user=a;password=hunter2;": "must follow a ?",
		postgres + "?sslfactory=hunter2":       "property sslfactory is not supported",
		postgres + "?password=a&hunter2":       "must each be name=value",
		postgres + " securityIdentity=shpo":    "no such name under Credentials",
		postgres + " maxConnectionPoolSize=-1": "maxConnectionPoolSize must be at least 1",
		postgres + " portNumber=default_Port":  "port is not a number",
	} {
		p := &kit.Policy{Name: "DB"}
		for element := range strings.FieldsSeq("serverName=db portNumber=1 databaseName=a/b " + elements) {
			name, text, _ := strings.Cut(element, "=")
			p.Values = p.Values.With(document.Field{Key: name, Value: document.Text(text, p.Pos)})
		}
		d, err := jdbc.DataSource(p, cfg)
		got := fmt.Sprintf("%s of %d", d.URL, d.MaxSize)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %s", elements, got, want)
		}
	}
}

func TestFindTakesTheDefaultProjectsOrTheOnlyOne(t *testing.T) {
	for projects, want := range map[string]string{"": "<nil>", "A": "{A}:DB", "A A": "{A}:DB", "A Default B": "{Default}:DB", "A B": "{A}:DB or {B}:DB"} {
		policies := kit.Policies{DefaultProject: "Default", All: []*kit.Policy{{Project: "Default", Name: "DB", Type: "MQEndpoint"}}}
		for project := range strings.FieldsSeq(projects) {
			policies.All = append(policies.All, &kit.Policy{Project: project, Name: "DB", Type: "JDBCProviders"})
		}
		p, err := jdbc.Find(policies, "DB")
		got := fmt.Sprint(err)
		if p != nil {
			got = p.Reference()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", projects, got, want)
		}
	}
}
