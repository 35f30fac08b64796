<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="6" failures="1" errors="0" time="1.291287">
	<testsuite tests="6" failures="1" time="0.010000" name="sample" timestamp="2026-12-29T18:18:54Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="sample" name="TestFails" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFails&#xA;    sample_test.go:5: �[31mred�[0m � � &lt;b&gt; &amp;&#xA;--- FAIL: TestFails (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="sample" name="TestSkipped" time="0.000000">
			<skipped message="=== RUN   TestSkipped&#xA;    sample_test.go:6: &#xA;--- SKIP: TestSkipped (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="sample" name="TestPasses" time="0.000000"></testcase>
		<testcase classname="sample" name="TestPrints" time="0.000000"></testcase>
		<testcase classname="sample" name="TestOdd/&#34;b&#34;_&lt;&amp;&gt;_c" time="0.000000"></testcase>
		<testcase classname="sample" name="TestOdd" time="0.000000"></testcase>
	</testsuite>
</testsuites>