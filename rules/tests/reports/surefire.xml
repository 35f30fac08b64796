<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="SampleTest" time="0.3" tests="7" errors="0" skipped="1" failures="3">
  <properties>
  </properties>
  <testcase name="passes" classname="SampleTest" time="0.009"/>
  <testcase name="prints" classname="SampleTest" time="0.004"/>
  <testcase name="fails" classname="SampleTest" time="0.001">
    <failure message="&amp;#27;[31mred&amp;#27;[0m &amp;#0; ￿ &lt;b&gt; &amp;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: &amp#27;[31mred&amp#27;[0m &amp#0; ￿ <b> &
]]></failure>
    <system-out><![CDATA[&amp#27;[32m &amp#0; ￿ ]]]]><![CDATA[>
]]></system-out>
    <rerunFailure message="&amp;#27;[31mred&amp;#27;[0m &amp;#0; ￿ &lt;b&gt; &amp;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: &amp#27;[31mred&amp#27;[0m &amp#0; ￿ <b> &
]]></stackTrace>
      <system-out><![CDATA[&amp#27;[32m &amp#0; ￿ ]]]]><![CDATA[>
]]></system-out>
    </rerunFailure>
  </testcase>
  <testcase name="flaky" classname="SampleTest" time="0">
    <flakyFailure message="once" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: once
</stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="skipped" classname="SampleTest" time="0">
    <skipped/>
  </testcase>
</testsuite>