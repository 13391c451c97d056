// Needs: golang-github-aws-aws-sdk-go-dev

// A large program, for timing rebuilds: the clients of ten services, with every method kept alive by
// a template. The benchmark adds the functions called Mark, and edits them.
package main

import (
	"os"
	"text/template"

	"github.com/aws/aws-sdk-go/aws"
	"github.com/aws/aws-sdk-go/aws/session"
	"github.com/aws/aws-sdk-go/service/cloudfront"
	"github.com/aws/aws-sdk-go/service/dynamodb"
	"github.com/aws/aws-sdk-go/service/ec2"
	"github.com/aws/aws-sdk-go/service/glue"
	"github.com/aws/aws-sdk-go/service/iam"
	"github.com/aws/aws-sdk-go/service/lambda"
	"github.com/aws/aws-sdk-go/service/rds"
	"github.com/aws/aws-sdk-go/service/s3"
	"github.com/aws/aws-sdk-go/service/sagemaker"
	"github.com/aws/aws-sdk-go/service/ssm"
)

func main() {
	var clients []any
	if len(os.Args) > 1 {
		s := session.Must(session.NewSession())
		clients = []any{
			cloudfront.New(s), dynamodb.New(s), ec2.New(s), glue.New(s), iam.New(s),
			lambda.New(s), rds.New(s), s3.New(s), sagemaker.New(s), ssm.New(s),
		}
	}
	report := template.Must(template.New("").Parse("{{.}}"))
	if err := report.Execute(os.Stdout, []any{Mark(), aws.Mark(), ec2.Mark(), clients}); err != nil {
		panic(err)
	}
}
