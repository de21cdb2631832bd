package ace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/ace"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/test/acetest"
)

// These groups, and ibmDefaults, are the defaults that IBM's node schema gives for ACE 13.
const (
	validating = " validateAllValueConstraints=true validateFailureAction=exception validateFixup=none validateMaster=none validateAdditional=none"
	reading    = validating + " validateTiming=deferred parserXmlnscBuildTreeUsingXMLSchema=false parserXmlnscCommentsRetainMode=none" +
		" parserXmlnscMixedContentRetainMode=none parserXmlnscProcessingInstructionsRetainMode=none parserXmlnscUseForXmlnsDomain=false"
	compactRFH2  = " parserMqrfh2cUseForMqrfh2Domain=false"
	identifying  = " identityType=none catchSecurityExceptions=false"
	instances    = " componentLevel=flow additionalInstances=0"
	retrying     = " retryMechanism=failure retryThreshold=0 shortRetryInterval=0 longRetryInterval=300"
	queueManager = " connection=SERVER useSSL=false reconnectOption=default connectorName=MQ designerMode=false"
	grouping     = " AddRequestToGroup=false GroupRequestTimeout=0"
	database     = " transaction=automatic connectDatasourceBeforeFlowStarts=false treatWarningsAsErrors=false throwExceptionOnDatabaseError=true"
	calling      = " requestTimeout=120 callPreference=PreferLocalCalls"
	records      = " recordLength=80 recordDelimiter=eitherLineend delimiterType=postfix"
	readingFiles = reading + records + " recordDetection=wholeFile filenamePattern=* replaceDuplicateArchives=false" +
		" messageCodedCharSetIdProperty=brokerCCSID messageEncodingProperty=brokerEncoding"
	namingFiles = " requestDirectoryLocation=$LocalEnvironment/Destination/File/Directory requestNameLocation=$LocalEnvironment/Destination/File/Name"
	kafka       = " useClientIdSuffix=true securityProtocol=PLAINTEXT sslProtocol=TLSv1.2 serializationMode=Default designerMode=false" +
		" sslKeystoreType=JKS sslTruststoreType=JKS sslEnableCertificateHostnameChecking=true oauthUseSSLStores=false"
	consuming = kafka + reading + instances + " initialOffset=latest connectionTimeout=15 sessionTimeout=10 receiveBatchSize=1 headerScheme=String"
	producing = kafka + " acks=0 timeout=60 dataLocation=$Body validateMaster=inherit validateAdditional=none"
)

// ibmDefaults is keyed by a node's stored type, with what it needs to be given.
var ibmDefaults = map[string]string{
	"MQInput queueName=Q": queueManager + reading + compactRFH2 + identifying + instances + " transactionMode=yes orderMode=default logicalOrder=true" +
		" allMsgsAvailable=false matchMsgId=no matchCorrelId=no convert=false convertEncoding=0 convertCodedCharSetId=0 commitByMessageGroup=false" +
		" browse=false resetBrowseTimeout=-1 hpo=false",
	"MQOutput queueName=Q": queueManager + validating + grouping + " destinationMode=fixed transactionMode=automatic persistenceMode=automatic" +
		" newMsgId=false newCorrelId=false segmentationAllowed=false messageContext=passAll alternateUserAuthority=false request=false",
	"MQReply": queueManager + validating + " transactionMode=automatic persistenceMode=automatic segmentationAllowed=false destinationMode=reply",
	"MQGet queueName=Q": queueManager + reading + compactRFH2 + " transactionMode=yes generateMode=message copyMessage=none copyLocalEnv=copyEntireLocalEnvironment" +
		" waitInterval=1000 minimumGetBufferSize=4 inputMQMDLocation=InputRoot.MQMD inputMQParmsLocation=InputLocalEnvironment.MQ.GET getWithCorrelID=false" +
		" getWithMessageID=false useWholeInputMQMD=false outputDataLocation=OutputRoot resultDataLocation=ResultRoot" +
		" outputMQParmsLocation=OutputLocalEnvironment.MQ.GET warningDataLocation=OutputRoot includeData=true",
	"MQHeader": "mqmdVersion=Inherit mqmdReport=true mqdlhSaveDLQueue=true mqdlhSaveSrcQueue=true",

	"KafkaConnectorConsumer topicName=T": consuming + " enableAutoCommit=true useSyncCommit=true connectorName=Kafka",
	"KafkaMsgConsumer topicName=T":       consuming + retrying + " kafkaConnections=1 commitMsgOffset=None transactionTimeout=60 isolationLevel=read_uncommitted",
	"KafkaConnectorProducer topicName=T": producing + " connectorName=Kafka",
	"KafkaMsgProducer":                   producing + " transactionMode=no transactionTimeout=60",

	"Compute computeExpression=C": database + validating + compactRFH2 + " computeMode=message",
	"Filter filterExpression=F":   database,
	"Database statement=D":        database,

	"Trace":        "destination=userTrace messageNumber=3051",
	"Throw":        "messageNumber=3001",
	"RouteToLabel": "mode=routeToLast",
	"Route filterTable[filterPattern=a routingOutputTerminal=A]": "distributionMode=all",
	"ResetContentDescriptor":                                     reading + compactRFH2 + " resetMessageDomain=false resetMessageSet=false resetMessageType=false resetMessageFormat=false",

	"WSInput URLSpecifier=/a": reading + identifying + " useHTTPS=false timeoutForClient=180 setDestinationList=false parseQueryString=false decompressInputMessage=false",
	"WSReply":                 validating + " ignoreTransportFailures=true timeoutForReply=120 compressionType=noCompression generateDefaultHttpHeaders=true",
	"WSRequest URLSpecifier=http://127.0.0.1/a": reading + " timeoutForServer=120 errorAction=propagateToError replaceInputMsgWithHTTPError=true" +
		" errorMsgLocationInTree=OutputRoot designerMode=false dynamicMode=false httpMethod=POST requestCompressionType=none followRedirection=false" +
		" httpVersion=1.0 enableKeepAlive=true protocol=SSL enableCRLCheck=false hostnameChecking=false useWholeInputMsgAsRequest=true" +
		" requestMsgLocationInTree=InputRoot replaceInputMsgWithWSResponse=true responseMsgLocationInTree=OutputRoot generateDefaultHttpHeaders=true" +
		" acceptCompressedResponses=false retryMechanism=failure retryThreshold=1 shortRetryInterval=5",
	"HTTPHeader": "httpInputHeader=None httpResponseHeader=None httpRequestHeader=None httpReplyHeader=None httpReplyClearIncoming=false httpRequestClearIncoming=false",

	"FileInput inputDirectory=in": readingFiles + retrying + instances + " recursiveDirectories=false processedFileAction=delete waitInterval=5" +
		" failedFileAction=moveToBackout transactionMode=no skipFirstRecord=false",
	"FileOutput outputDirectory=out outputFilename=f": validating + records + namingFiles + " writeMode=writeInTransit outputMode=createOrReplace" +
		" replaceDuplicateArchives=false failedFileAction=noAction dataLocation=$Body recordDefinition=wholeFile recordPadding=20",
	"FileRead inputDirectory=in": readingFiles + namingFiles + " substituteWildcardMatch=false fileDispositionAction=noAction" +
		" offsetLocation=$LocalEnvironment/Destination/File/Offset lengthLocation=$LocalEnvironment/Destination/File/Length resultDataLocation=$ResultRoot" +
		" outputDataLocation=$OutputRoot copyLocalEnvironment=true propagateRecordExpression=true() deleteRemoteFileOnTransfer=false",

	"TimeoutNotification uniqueIdentifier=T": reading + compactRFH2 + " transactionMode=yes operationMode=automatic timeoutInterval=1",
	"TimeoutControl uniqueIdentifier=T":      "requestLocation=InputLocalEnvironment.TimeoutRequest requestPersistence=automatic",

	"CallableFlowInput callableInputEndpoint=e":                                                  "checkDomainParms=false",
	"CallableFlowReply":                                                                          "checkDomainParms=false",
	"CallableFlowInvoke targetApplication=a targetEndpointName=e":                                calling,
	"CallableFlowAsyncInvoke targetApplication=a targetEndpointName=e asyncResponseCorrelator=C": calling + grouping,
}

// ownDefaults are spelled otherwise or left empty, to the same effect; but hostnameChecking is stricter on purpose.
var ownDefaults = []string{"matchMsgId", "matchCorrelId", "mqmdVersion", "useHTTPS", "protocol", "hostnameChecking"}

// alone compiles a flow in which messages reach one node, and returns what stops it and what is noted.
func alone(node string) (problems, notes string) {
	lines := []string{"n: " + node}
	if kind, _, _ := strings.Cut(node, " "); !strings.HasSuffix(kind, "Input") && !strings.HasSuffix(kind, "Consumer") && kind != "TimeoutNotification" {
		// The Compute node could give a message whatever the node needs of it.
		lines = append(lines, "in: MQInput queueName=IN", "c: Compute computeExpression=C", "in -> c", "c -> n")
	}
	var modules string
	for _, kind := range []string{"COMPUTE", "FILTER", "DATABASE"} {
		modules += fmt.Sprintf("CREATE %s MODULE %.1[1]s CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN RETURN TRUE; END; END MODULE;", kind)
	}
	app := compiled(files{"Main.msgflow": acetest.Flow(lines...), "m.esql": modules})
	if err := app.AllProblems().Err(); err != nil {
		problems = err.Error()
	}
	return problems, fmt.Sprint(app.Flows[0].Notes)
}

func TestIBMsDefaultsAreAcceptedAndAreOurs(t *testing.T) {
	for node, defaults := range ibmDefaults {
		stored, _, _ := strings.Cut(node, " ")
		if problems, notes := alone(node + " " + defaults); problems != "" || strings.Contains(notes, "callPreference") {
			t.Errorf("%s: %s %s", stored, problems, notes)
		}
		for _, kind := range ace.Kinds() {
			if !slices.Contains(kind.Stored, "ComIbm"+stored) {
				continue
			}
			for _, key := range document.Describe(kind.Properties()) {
				given := slices.Contains(strings.Fields(defaults), key.Name+"="+key.Default)
				if strings.Contains(" "+defaults, " "+key.Name+"=") && !given && !slices.Contains(ownDefaults, key.Name) {
					t.Errorf("%s: %q is not IBM's default for %s", stored, key.Default, key.Name)
				}
			}
		}
	}
}

func TestIBMsOtherValuesAreTakenNotedOrRefusedByName(t *testing.T) {
	const runs, noted, refused = "runs", "noted", "refused"
	for node, want := range map[string]string{
		"MQInput queueName=Q catchSecurityExceptions=true":               runs,
		"MQInput queueName=Q CCDTUrl=file:///ccdt.json":                  noted,
		"MQOutput queueName=Q MQApplName=shop":                           noted,
		"WSReply validateAdditional=read":                                runs,
		"TimeoutNotification uniqueIdentifier=T transactionMode=false":   runs,
		"TimeoutNotification uniqueIdentifier=T validateTiming=complete": noted,
		"TimeoutControl uniqueIdentifier=T queuePrefix=SHOP":             noted,
		"KafkaMsgConsumer topicName=T propertiesFilePath=k.properties":   noted,
		"KafkaMsgConsumer topicName=T retryMechanism=shortRetry":         refused,
		"KafkaMsgProducer topicName=T dataLocation=$Body/part":           refused,
		"CallableFlowReply checkDomainParms=true":                        refused,
		"FileRead inputDirectory=in messageEncodingProperty=big":         refused,
	} {
		attribute, _, _ := strings.Cut(node[strings.LastIndex(node, " ")+1:], "=")
		problems, notes := alone(node)
		got := runs
		switch {
		case strings.Contains(problems, attribute):
			got = refused
		case problems != "":
			got = problems
		case strings.Contains(notes, attribute):
			got = noted
		}
		if got != want {
			t.Errorf("%s: %s, want %s", node, got, want)
		}
	}
}
