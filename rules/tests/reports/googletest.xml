<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="1" disabled="1" errors="0" time="0" timestamp="2026-12-29T18:18:54.789" name="AllTests">
  <testsuite name="sample" tests="5" failures="1" disabled="1" skipped="1" errors="0" time="0" timestamp="2026-12-29T18:18:54.789">
    <testcase name="passes" file="sample.cc" line="2" status="run" result="completed" time="0" timestamp="2026-12-29T18:18:54.789" classname="sample" />
    <testcase name="prints" file="sample.cc" line="3" status="run" result="completed" time="0" timestamp="2026-12-29T18:18:54.789" classname="sample">
      <properties>
        <property name="said" value="[32mgreen[0m ÿ &lt;b&gt; &amp;"/>
      </properties>
    </testcase>
    <testcase name="fails" file="sample.cc" line="4" status="run" result="completed" time="0" timestamp="2026-12-29T18:18:54.789" classname="sample">
      <failure message="sample.cc:4&#x0A;Failed&#x0A;[31mred[0m ÿ ]]&gt; &lt;b&gt; &amp;" type=""><![CDATA[sample.cc:4
Failed
[31mred[0m ÿ ]]>]]&gt;<![CDATA[ <b> &]]></failure>
    </testcase>
    <testcase name="skipped" file="sample.cc" line="5" status="run" result="skipped" time="0" timestamp="2026-12-29T18:18:54.789" classname="sample">
      <skipped message="sample.cc:5&#x0A;"><![CDATA[sample.cc:5
]]></skipped>
    </testcase>
    <testcase name="DISABLED_todo" file="sample.cc" line="6" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="sample" />
  </testsuite>
</testsuites>
